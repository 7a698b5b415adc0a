# aider: ~/.aider.conf.yml
model: openai/smollm3-3b # `openai/`, then any model that your upstream serves
openai-api-base: http://127.0.0.1:8095/e/my-project/v1 # this file cannot set a header
openai-api-key: dume-local
show-model-warnings: false
