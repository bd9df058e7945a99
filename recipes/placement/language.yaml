# The emergent language: a frozen Speaker from the referential game says what the target shows.
include: [../parts/placement_messages.yaml, ../parts/trained_speaker.yaml]
