"""The vocabularies on which these faults change answers."""

BERT = "google-bert/bert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"
T5 = "google-t5/t5-small"
PYTHIA = "EleutherAI/pythia-70m"
