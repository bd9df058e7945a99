# The policy sees the target through a frozen encoder, pre-trained with SimCLR.
include: [../referential/simclr.yaml, ../parts/placement_features.yaml]
