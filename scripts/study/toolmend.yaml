# The mixes that the study tries beside the presets.
policies:
  mix: {repair: true, stop_when_stuck: true}
  mix-forget: {extends: mix, forget: true}
  patch-restate: {extends: mix, decoding: patch, restate: true}
  patch-forget: {extends: mix, decoding: patch, forget: true, grounded: true}
  constrained-forget: {extends: mix, decoding: constrained, forget: true, grounded: true}
  constrained-restate: {extends: mix, decoding: constrained, restate: true, grounded: true}
