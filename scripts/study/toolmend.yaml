# The mixes that the study tries beside the presets.
policies:
  mix: {repair: true, stop_when_stuck: true}
  mix-forget: {extends: mix, forget: true}
  patch-restate: {extends: mix, decoding: patch, restate: true}
  patch-forget: {extends: mix, decoding: patch, forget: true, grounded: true}
  constrained-forget: {extends: mix, decoding: constrained, forget: true, grounded: true}
  constrained-restate: {extends: mix, decoding: constrained, restate: true, grounded: true}

  # Other words for the free retry.
  no-offer: {instruction: "Call the tool again, and fix only what is wrong."}
  restate: {restate: true}
  reworded:
    restate: true
    instruction: Send the corrected tool call now, with the values from the user's message. Ask the user only for a value that is not there.
