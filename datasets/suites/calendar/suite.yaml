description: A scheduling assistant. Dates, time zones, durations and lists of attendees.
now: "2026-03-10T09:30:00+01:00"
time_zone: Europe/Berlin
system: >-
  You manage the user's work calendar, and book without checking for clashes.
  It is now {{now}} in {{time_zone}}.
  If a detail that you need is missing, ask instead of guessing.

tools:
  - name: book_meeting
    description: Book a meeting and invite the attendees.
    parameters:
      type: object
      properties:
        title:
          type: string
          minLength: 3
          maxLength: 80
        attendees:
          type: array
          description: Email addresses to invite
          items: {type: string, format: email}
          minItems: 1
          uniqueItems: true
        startsAt:
          type: string
          description: ISO 8601 start time
          format: date-time
          errorMessage:
            format: must be an ISO 8601 date and time with an offset, as YYYY-MM-DDThh:mm:ss+hh:mm
        durationMinutes:
          type: integer
          minimum: 15
          maximum: 240
        priority:
          type: string
          enum: [low, normal, high]
          default: normal
      required: [title, attendees, startsAt, durationMinutes]
      additionalProperties: false
    toolmend:
      example:
        title: Fire drill briefing
        attendees: [warden@example.org]
        startsAt: "2025-01-20T08:45:00+01:00"
        durationMinutes: 35
      failure_message: The calendar did not accept the booking. Nothing was booked.

  - name: list_meetings
    description: List the meetings between two days, inclusive.
    parameters:
      type: object
      properties:
        startDate: {type: string, format: date, description: First day}
        endDate: {type: string, format: date, description: Last day}
      required: [startDate, endDate]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {startDate: "2025-01-20", endDate: "2025-01-22"}
      rules:
        - check: endDate >= startDate
          field: endDate
          message: endDate must not be before startDate
      safe_to_repeat: true
      failure_message: The calendar could not be read.

  - name: cancel_meeting
    description: Cancel a meeting.
    parameters:
      type: object
      properties:
        meetingId: {type: string, pattern: "^mtg_[a-z0-9]{4}$"}
        notify:
          type: boolean
          description: Tell the attendees
          default: true
      required: [meetingId]
      additionalProperties: false
    toolmend:
      example: {meetingId: mtg_0x0x}
      normalize:
        meetingId: {trim: true, lower: true}
      failure_message: The meeting could not be cancelled.

fixtures:
  - tool: book_meeting
    result: {meetingId: mtg_n3w7, status: booked}
  - tool: list_meetings
    result: {meetings: []}
  - tool: cancel_meeting
    result: {status: cancelled}
