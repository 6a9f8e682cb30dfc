"""The official Python client, with nothing changed but its base URL. run.js starts the server."""

import os
import unittest

import openai

QUESTION = "What is the capital of France?"
REQUEST = {"model": "conversant:plain", "messages": [{"role": "user", "content": QUESTION}], "max_tokens": 16}

client = openai.OpenAI(
    base_url=f"{os.environ['E2E_URL']}/v1",
    api_key=os.environ["E2E_KEY"],
    max_retries=0,
    timeout=120,
    # The client otherwise accepts a response that lacks required fields.
    _strict_response_validation=True,
)


def complete(**changes):
    return client.chat.completions.create(**REQUEST | changes)


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


class Chat(unittest.TestCase):
    def test_a_plain_reply_answers_the_question(self):
        [choice] = complete().choices
        self.assertIn("Paris", choice.message.content)

    def test_a_stream_comes_in_pieces_that_make_up_the_plain_reply(self):
        choices = [chunk.choices[0] for chunk in complete(stream=True)]
        pieces = [choice.delta.content for choice in choices if choice.delta.content]
        [plain] = complete().choices
        self.assertEqual(choices[0].delta.role, "assistant")
        self.assertGreater(len(pieces), 2)
        self.assertEqual("".join(pieces), plain.message.content)
        self.assertEqual(choices[-1].finish_reason, plain.finish_reason)

    def test_usage_counts_the_tokens_of_a_reply_that_meets_its_limit(self):
        reply = complete(max_tokens=openai.omit, max_completion_tokens=3)
        self.assertEqual(reply.choices[0].finish_reason, "length")
        self.assertEqual(reply.usage.completion_tokens, 3)
        self.assertGreater(reply.usage.prompt_tokens, len(QUESTION.split()))
        self.assertEqual(reply.usage.total_tokens, reply.usage.prompt_tokens + 3)

    def test_a_stream_ends_with_the_plain_reply_s_usage_when_asked_to(self):
        *earlier, last = complete(stream=True, stream_options={"include_usage": True})
        self.assertFalse(any(chunk.usage for chunk in earlier))
        self.assertEqual(last.choices, [])
        self.assertEqual(last.usage.total_tokens, complete().usage.total_tokens)

    def test_every_content_part_is_read(self):
        parts = [{"type": "text", "text": text} for text in ("I am thinking of Italy.", "What is its capital?")]
        [choice] = complete(messages=[{"role": "user", "content": parts}]).choices
        self.assertIn("Rome", choice.message.content)

    def test_another_model_s_name_gets_the_default_method_and_its_record(self):
        reply = complete(model="gpt-4o", messages=[{"role": "user", "content": "I live in Leeds."}])
        record = reply.model_extra["conversant"]
        self.assertEqual(record["reply"], reply.choices[0].message.content)
        self.assertIn(("persona", "I live in Leeds."), [(each["kind"], each["text"]) for each in record["knowledge"]])


class Errors(unittest.TestCase):
    def test_tools_are_refused_by_name(self):
        for stream in (False, True):
            with self.assertRaisesRegex(openai.BadRequestError, "tools") as caught:
                complete(stream=stream, tools=[{"type": "function", "function": {"name": "now"}}])
            self.assertEqual(caught.exception.param, "tools")

    def test_a_wrong_key_is_refused(self):
        with self.assertRaises(openai.AuthenticationError):
            client.with_options(api_key="wrong").chat.completions.create(**REQUEST)

    def test_an_unknown_model_is_not_found_and_gets_no_vectors(self):
        with self.assertRaises(openai.NotFoundError):
            client.models.retrieve("no-such-model")
        with self.assertRaises(openai.NotFoundError) as caught:
            client.embeddings.create(model="text-embedding-3-small", input="cat")
        self.assertEqual(caught.exception.code, "model_not_found")


class Models(unittest.TestCase):
    def test_each_method_is_listed_and_every_listed_model_can_be_retrieved(self):
        ids = [model.id for model in client.models.list()]
        self.assertLessEqual({"conversant", "conversant:plain", "conversant:knowee-coarse"}, set(ids))
        self.assertEqual([client.models.retrieve(name).id for name in ids], ids)

    def test_embeddings_put_like_texts_together_in_either_encoding(self):
        request = {"model": "conversant", "input": ["a small cat", "a kitten", "quarterly tax return"]}
        cat, kitten, tax = (row.embedding for row in client.embeddings.create(**request, encoding_format="float").data)
        self.assertEqual(len(cat), 384)
        self.assertGreater(dot(cat, kitten), dot(cat, tax) + 0.3)
        # By default the client asks for base64, which its own strict validation would refuse.
        with openai.OpenAI(base_url=client.base_url, api_key=client.api_key) as usual:
            decoded = usual.embeddings.create(**request).data[0].embedding
        self.assertAlmostEqual(dot(cat, decoded), 1, places=3)
