description: A financial research assistant over invented company reports. Several calls a turn, and follow-up turns.
now: "2026-05-12T10:00:00-04:00"
time_zone: America/New_York
system: >-
  You are a financial research assistant; it is now {{now}} in {{time_zone}}, and fiscal years are calendar years.
  Take every figure from the tools, and say so when they have none.
  If a detail that you need is missing, ask instead of guessing.

tools:
  - name: retrieve_financial_report
    description: Search a company's reports and return the newest match.
    parameters:
      type: object
      properties:
        ticker:
          type: string
          pattern: "^[A-Z]{1,5}$"
          errorMessage:
            pattern: must be a stock symbol of one to five capital letters
        report_type:
          type: string
          description: Annual (10-K), quarterly (10-Q) or a call transcript
          enum: [10-K, 10-Q, earnings_call]
        year:
          type: integer
          description: Fiscal year
          minimum: 2000
          maximum: 2026
        section:
          description: Heading or topic to look for
          anyOf:
            - {type: string, maxLength: 100}
            - {type: "null"}
          default: null
      required: [ticker]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {ticker: ABCD, report_type: 10-K, year: 2011}
      normalize:
        ticker: {trim: true, upper: true, remove: "$"}
      safe_to_repeat: true
      failure_message: The report archive is unavailable. Do not try again.

  - name: compute_financial_metric
    description: Compute one metric for a company and year. One call can also give the prior year's value.
    parameters:
      type: object
      properties:
        ticker:
          type: string
          pattern: "^[A-Z]{1,5}$"
          errorMessage:
            pattern: must be a stock symbol of one to five capital letters
        metric:
          type: string
          enum: [pe_ratio, return_on_equity, debt_to_equity, free_cash_flow]
        year:
          type: integer
          description: Fiscal year
          minimum: 2000
          maximum: 2026
        compare_prior_year:
          type: boolean
          default: false
      required: [ticker, metric, year]
      additionalProperties: false
    toolmend:
      read_only: true
      example: {ticker: ABCD, metric: pe_ratio, year: 2011}
      normalize:
        ticker: {trim: true, upper: true, remove: "$"}
      safe_to_repeat: true
      failure_message: The metric could not be computed. Do not try again.

fixtures:
  # The reports, newest first for each company. A filter that is left out matches.
  - tool: retrieve_financial_report
    when:
      ticker: QLMR
      report_type: {$any: [10-Q], $optional: true}
      year: {$any: [2026], $optional: true}
    result:
      report: QLMR 10-Q 2026
      text: Quillmere Robotics. First-quarter revenue was $231 million. The order backlog is 1,840 robots.
  - tool: retrieve_financial_report
    when:
      ticker: QLMR
      report_type: {$any: [10-K], $optional: true}
      year: {$any: [2025], $optional: true}
    result:
      report: QLMR 10-K 2025
      text: Quillmere Robotics. Revenue was $842 million. The main risk is a single supplier of actuators.
  - tool: retrieve_financial_report
    when:
      ticker: QLMR
      report_type: {$any: [10-K], $optional: true}
      year: {$any: [2024], $optional: true}
    result:
      report: QLMR 10-K 2024
      text: Quillmere Robotics. Revenue was $715 million. A factory opened in Tucson.
  - tool: retrieve_financial_report
    when:
      ticker: BRVK
      report_type: {$any: [earnings_call], $optional: true}
      year: {$any: [2026], $optional: true}
    result:
      report: BRVK earnings_call 2026
      text: Bravik Foods. Management blamed cocoa prices for lower margins.
  - tool: retrieve_financial_report
    when:
      ticker: BRVK
      report_type: {$any: [10-K], $optional: true}
      year: {$any: [2025], $optional: true}
    result:
      report: BRVK 10-K 2025
      text: Bravik Foods. Revenue was $396 million, with 2,750 employees.
  - tool: retrieve_financial_report
    when:
      ticker: TNDL
      report_type: {$any: [10-K], $optional: true}
      year: {$any: [2025], $optional: true}
    result:
      report: TNDL 10-K 2025
      text: Tindlewick Energy. Revenue was $578 million. A lawsuit over the Harrow wind farm is pending.
  - tool: retrieve_financial_report
    result: {error: no report matches}

  - tool: compute_financial_metric
    when: {ticker: QLMR, metric: pe_ratio, year: 2025}
    result: {value: 31.4}
  - tool: compute_financial_metric
    when: {ticker: QLMR, metric: return_on_equity, year: 2025, compare_prior_year: true}
    result: {value: "18.6%", prior_year: "14.2%"}
  - tool: compute_financial_metric
    when: {ticker: QLMR, metric: return_on_equity, year: 2025}
    result: {value: "18.6%"}
  - tool: compute_financial_metric
    when: {ticker: BRVK, metric: pe_ratio, year: 2025}
    result: {value: 12.7}
  - tool: compute_financial_metric
    when: {ticker: BRVK, metric: free_cash_flow, year: 2025}
    result: {value: "$47 million"}
  - tool: compute_financial_metric
    when: {ticker: TNDL, metric: debt_to_equity, year: 2025}
    result: {value: 2.35}
  - tool: compute_financial_metric
    result: {error: no data for that company and year}
