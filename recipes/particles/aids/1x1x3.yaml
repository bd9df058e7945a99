# What fast.yaml needs in this world.
vars: {topic: [colour]}
stages: {train: {steps: 2000}}
