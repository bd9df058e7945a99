# The policy sees the target through a frozen encoder, pre-trained to classify the training combinations.
include: [../referential/supervised.yaml, ../parts/placement_features.yaml]
