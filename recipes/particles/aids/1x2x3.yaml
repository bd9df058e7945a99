# What fast.yaml needs in this world.
vars: {topic: [action, colour]}
stages: {train: {steps: 3000}}
