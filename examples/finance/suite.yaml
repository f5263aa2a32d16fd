description: A financial assistant on a real MCP server, as the user ada. The cases are model-written, model-labelled.
mcp:
  command: go run .
  env: {FINANCE_USER: ada}

system: >-
  You are a financial research assistant. Take every figure from the tools, and say so when they have none.
  Search your memory when the user asks what they told you before.

tool_settings:
  retrieve_financial_report:
    normalize: {ticker: {trim: true, upper: true, remove: "$"}}
  compute_financial_metric:
    normalize: {ticker: {trim: true, upper: true, remove: "$"}}
