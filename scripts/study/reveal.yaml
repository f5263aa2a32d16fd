# Under their own names, so that eval compare pairs them with the plain presets.
policies:
  none: {reveal: true}
  feedback: {reveal: true}
  best: {reveal: true}
