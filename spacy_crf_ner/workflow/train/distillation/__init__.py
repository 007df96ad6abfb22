"""Distillation: a teacher labels raw text, and a fast model learns from that and from any gold."""
