# Pre-trains an image encoder, `eyes`, to classify the 80 training combinations (Appendix C.2).
include: [../parts/shapes.yaml]

nodes:
  labels:    {use: envs/reconstruction, predict: combination, batch: 64, in: {source: data, scores: projector}}
  eyes:      {use: agents/alexnet, in: {image: labels.target}}
  projector: {use: agents/classifier, layers: [128], in: {features: eyes}}

stages:
  pretrain:
    steps: 3000
    learners:
      classifying:
        use: algos/bptt
        trains: [eyes, projector]
        rate: [0: 1e-3, 50%: 1e-3, 100%: 1e-5]
        in: {loss: labels.cross_entropy}
    log: {accuracy: labels.reward}
    evaluate:
      fresh_images: {log: {accuracy: labels.reward}}
