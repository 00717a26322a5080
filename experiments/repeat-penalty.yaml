# Four values of repeat_penalty, against not sending it. For Ollama models.
sweep:
  options.repeat_penalty: [null, 1.0, 1.1, 1.3, 1.6]
