- Host: stand-in
  API: OpenAI
  BaseURL: ${BENCH_URL_0}
  APIKey: not-a-secret
  Model: stand-in
  Concurrency: 32
