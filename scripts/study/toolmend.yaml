# The steps from repair to best, each of which adds one ingredient.
policies:
  retries: {extends: best, act_on_doubts: false, second_look: false}
  doubts: {extends: best, second_look: false}
