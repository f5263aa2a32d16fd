description: A shop's support assistant. Order ids, amounts, nested addresses and refunds that need approval.
now: "2026-06-17T14:00:00-04:00"
time_zone: America/New_York
system: >-
  You are the support assistant of Fernwick, an online shop whose order ids are ORD- and six digits;
  it is now {{now}} in {{time_zone}}.
  Look an order up only if you need something from it.
  If a detail that you need is missing or incomplete, ask instead of guessing.

tools:
  - name: lookup_order
    description: Get an order's status and total.
    parameters:
      type: object
      properties:
        order_id:
          type: string
          pattern: "^ORD-[0-9]{6}$"
          errorMessage:
            pattern: must be ORD- followed by exactly six digits
      required: [order_id]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {order_id: ORD-123456}
      normalize:
        order_id: {trim: true, upper: true, remove: "#"}
      safe_to_repeat: true
      failure_message: The order could not be looked up.

  - name: issue_refund
    description: Refund money on an order.
    parameters:
      type: object
      properties:
        order_id:
          type: string
          pattern: "^ORD-[0-9]{6}$"
          errorMessage:
            pattern: must be ORD- followed by exactly six digits
        amount:
          type: number
          description: In US dollars
          exclusiveMinimum: 0
          maximum: 500
        reason:
          type: string
          enum: [damaged, wrong_item, not_delivered, changed_mind]
        note:
          anyOf:
            - {type: string, maxLength: 120}
            - {type: "null"}
          default: null
      required: [order_id, amount, reason]
      additionalProperties: false
    toolmend:
      example: {order_id: ORD-123456, amount: 1.23, reason: damaged}
      normalize:
        order_id: {trim: true, upper: true, remove: "#"}
      needs_approval: true
      failure_message: The refund failed. No money was sent.

  - name: update_address
    description: Change an order's shipping address.
    parameters:
      type: object
      properties:
        order_id:
          type: string
          pattern: "^ORD-[0-9]{6}$"
          errorMessage:
            pattern: must be ORD- followed by exactly six digits
        address:
          $ref: "#/$defs/Address"
      required: [order_id, address]
      additionalProperties: false
      $defs:
        Address:
          type: object
          properties:
            street: {type: string, minLength: 3}
            city: {type: string, minLength: 2}
            state: {type: string}
            postal_code: {type: string, minLength: 3, maxLength: 10}
            country:
              type: string
              description: ISO country code
              pattern: "^[A-Z]{2}$"
              errorMessage:
                pattern: must be a two-letter ISO country code in capitals
          required: [street, city, postal_code, country]
          additionalProperties: false
    toolmend:
      example:
        order_id: ORD-123456
        address: {street: 1 Sample Way, city: Nelson, postal_code: "7010", country: NZ}
      normalize:
        order_id: {trim: true, upper: true, remove: "#"}
        address.country: {trim: true, upper: true}
      safe_to_repeat: true
      failure_message: The address was not changed.

fixtures:
  - tool: lookup_order
    result: {error: no such order}
  - tool: issue_refund
    result: {refund_id: RF-7781, status: sent}
  - tool: update_address
    result: {status: updated}
