model: llama3:8b
llm_api_key: literal-model-key
notify:
  backends:
    - name: phone
      type: signal
      from: +15550001
      to: +15550002
    - name: chat
      type: telegram
      chat_id: -100123
      from: +15550001
      token: 123:literal-bot-token
    - name: push
      type: ntfy
      topic: literal-topic
