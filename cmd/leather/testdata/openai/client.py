"""Uses leather with OpenAI's Python SDK, and fails at the first surprise. The model is the test's stand-in."""
import os

import openai
import pydantic

client = openai.OpenAI()
completions = client.chat.completions


def user(content):
    return {"role": "user", "content": content}


def refusal(expected, call=completions.create, **request):
    try:
        reply = call(**request)
        if request.get("stream"):
            list(reply)
    except expected as error:
        return error
    raise AssertionError(f"{request} was not refused")


names = [model.id for model in client.models.list()]
assert names == ["helper", "curing/triage"], names
assert client.models.retrieve("curing/triage").owned_by == "leather"

first = completions.create(model="helper", messages=[user("Hello")])
assert first.choices[0].message.content == "2 messages, the last: Hello", first
assert first.choices[0].finish_reason == "stop" and first.usage.total_tokens == 12, first

# The SDK's own message goes back as history.
history = [user("Hello"), first.choices[0].message, user("Again")]
with completions.stream(model="helper", messages=history, stream_options={"include_usage": True}) as stream:
    second = stream.get_final_completion()
assert second.choices[0].message.content == "4 messages, the last: Again", second
assert second.usage.prompt_tokens == 10, second

picture = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": os.environ["PICTURE"]}}]
seen = completions.create(model="helper", messages=[user(picture)])
assert seen.choices[0].message.content == "1 pictures", seen


class Place(pydantic.BaseModel):
    city: str


class Trip(pydantic.BaseModel):
    to: Place


trip = completions.parse(model="helper", messages=[user("Where to?")], response_format=Trip)
assert trip.choices[0].message.parsed.to.city == "Oslo", trip

sorted_ = completions.create(model="curing/triage", messages=[user("A bug")])
assert "A bug" in sorted_.choices[0].message.content, sorted_

tools = [{"type": "function", "function": {"name": "own", "parameters": {"type": "object"}}}]
assert refusal(openai.BadRequestError, model="helper", messages=[user("Hi")], tools=tools).param == "tools"
assert refusal(openai.NotFoundError, model="sorter", messages=[user("Hi")]).code == "model_not_found"
assert refusal(openai.AuthenticationError, openai.OpenAI(api_key="wrong").models.list).code == "invalid_api_key"
assert refusal(openai.InternalServerError, model="helper", messages=[user("Fail")]).code == "run_failed"
assert "no such luck" in refusal(openai.APIError, model="helper", messages=[user("Fail")], stream=True).message
