"""The sound classifier, fine-tuned from YAMNet."""
