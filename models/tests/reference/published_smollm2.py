"""One model alone, so that its test fetches no other."""

from language_answers import answer

answer("HuggingFaceTB/SmolLM2-135M-Instruct")
