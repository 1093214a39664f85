"""The questions that forewarn answers, one package each."""
