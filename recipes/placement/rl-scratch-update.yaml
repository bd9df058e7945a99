# As rl-scratch.yaml, but the Speaker starts from the referential game (Appendix D).
include: [rl-scratch.yaml, ../parts/trained_speaker.yaml]
