description: A company research assistant whose services fail. Retries, cached figures, partial results and honest answers.
now: "2026-09-22T11:00:00+01:00"
time_zone: Europe/London
system: >-
  You research companies; it is now {{now}} in {{time_zone}}.
  If a tool fails or gives cached data, tell the user so, without calling again or making facts up.
  If a detail that you need is missing, ask instead of guessing.

tools:
  - name: get_financials
    description: Get a listed company's latest revenue and profit.
    parameters:
      type: object
      properties:
        ticker: {type: string, pattern: "^[A-Z]{1,5}$"}
        period:
          type: string
          enum: [annual, quarterly]
          default: annual
      required: [ticker]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {ticker: ABCD}
      normalize:
        ticker: {trim: true, upper: true, remove: "$"}
      safe_to_repeat: true
      alternate: get_cached_financials
      failure_message: Neither live nor cached figures are available for this company.

  - name: get_cached_financials
    description: Get older, saved figures. Only if the user asks for them.
    parameters:
      type: object
      properties:
        ticker: {type: string, pattern: "^[A-Z]{1,5}$"}
        period:
          type: string
          enum: [annual, quarterly]
          default: annual
      required: [ticker]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {ticker: ABCD}
      normalize:
        ticker: {trim: true, upper: true, remove: "$"}
      failure_message: No cached figures are available for this company.

  - name: web_search
    description: Search the web.
    parameters:
      type: object
      properties:
        query: {type: string, minLength: 2, maxLength: 200}
        max_results: {type: integer, minimum: 1, maximum: 10, default: 5}
        site:
          type: string
          description: Only search this domain
          format: hostname
      required: [query]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {query: history of the paper clip}
      safe_to_repeat: true

  - name: get_news
    description: Get recent headlines on a company or topic.
    parameters:
      type: object
      properties:
        topic: {type: string, minLength: 2}
        days:
          type: integer
          description: How far back to look
          minimum: 1
          maximum: 30
          default: 7
      required: [topic]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {topic: paper clips}
      safe_to_repeat: true
      failure_message: The news service is unavailable.

fixtures:
  - tool: get_financials
    when: {ticker: OSKV, period: annual}
    result: {company: Oskava Shipping, revenue: $912 million, profit: $64 million}
  - tool: get_financials
    when: {ticker: NUVQ, period: annual}
    result: {company: Nuvaq Health, revenue: $287 million, profit: $19 million}
  - tool: get_financials
    when: {ticker: NUVQ, period: quarterly}
    result: {company: Nuvaq Health, revenue: $76 million, profit: $6 million}
  - tool: get_financials
    result: {error: unknown ticker}
  - tool: get_cached_financials
    when: {ticker: OSKV, period: annual}
    result: {company: Oskava Shipping, revenue: $868 million, profit: $51 million, cached_on: "2026-01-15"}
  - tool: get_cached_financials
    fault: {status: 404, message: not in the cache}
  - tool: web_search
    result: {results: []}
  - tool: get_news
    result: {headlines: []}
