# Nothing here tells which replicas are the slow ones.
- Host: replica-0
  API: OpenAI
  BaseURL: ${BENCH_URL_0}
  APIKey: not-a-secret
  Model: stand-in
  Concurrency: 2
- Host: replica-1
  API: OpenAI
  BaseURL: ${BENCH_URL_1}
  APIKey: not-a-secret
  Model: stand-in
  Concurrency: 2
- Host: replica-2
  API: OpenAI
  BaseURL: ${BENCH_URL_2}
  APIKey: not-a-secret
  Model: stand-in
  Concurrency: 2
- Host: replica-3
  API: OpenAI
  BaseURL: ${BENCH_URL_3}
  APIKey: not-a-secret
  Model: stand-in
  Concurrency: 2
