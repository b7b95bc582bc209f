"""Holds a conversation of two turns with the agent assistant, through OpenAI's Python SDK. The model is a real one."""
import openai

completions = openai.OpenAI().chat.completions
messages = [{"role": "user", "content": "My cat is called Pixel. Say hello to her."}]

first = completions.create(model="assistant", messages=messages)
assert first.choices[0].message.content.strip(), first
assert first.usage.prompt_tokens > 0 and first.usage.completion_tokens > 0, first

messages += [first.choices[0].message, {"role": "user", "content": "What is my cat called?"}]
with completions.stream(model="assistant", messages=messages, stream_options={"include_usage": True}) as stream:
    second = stream.get_final_completion()
assert second.choices[0].message.content.strip(), second
assert second.usage.prompt_tokens > first.usage.prompt_tokens, second
print(first.choices[0].message.content, second.choices[0].message.content, sep="\n")
