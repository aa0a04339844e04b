"""A server that renders a real chat template as vLLM does, before a model that repeats patterns."""

import math
import re

REDO = "Step 2: 36 - 5 = 31.\nThe answer is 32."


class Templated:
    def __init__(self, tokenizer, continues=True, rejects=(), drops_space=False):
        self.tokenizer, self.continues = tokenizer, continues
        self.rejects, self.drops_space = rejects, drops_space
        self.bodies, self.prompts = [], []

    def __call__(self, body):
        self.bodies.append(body)
        if rejected := next((key for key in self.rejects if key in body), None):
            message = f"Unsupported parameter: '{rejected}' is not supported with this model."
            return 400, {"error": {"message": message, "param": rejected}}
        self.prompts.append(prompt := self.rendered(body))
        text, logprobs = self.following(prompt), None
        if body.get("logprobs"):
            shown = text.removeprefix(" ") if self.drops_space else text
            top = {shown: math.log(0.9), "x": math.log(0.01)}
            logprobs = {"tokens": [shown], "token_logprobs": [top[shown]], "top_logprobs": [top]}
        said = {"message": {"content": text}} if "messages" in body else {"text": text}
        usage = {"prompt_tokens": len(re.findall(r"\w+|\W", prompt)), "completion_tokens": 9}
        choice = said | {"logprobs": logprobs, "finish_reason": "stop"}
        return 200, {"choices": [choice], "usage": usage}

    def rendered(self, body):
        if "prompt" in body:
            return (self.tokenizer.bos_token or "") + body["prompt"]
        goes_on = bool(self.continues and body.get("continue_final_message"))
        return self.tokenizer.apply_chat_template(
            body["messages"],
            tokenize=False,
            continue_final_message=goes_on,
            add_generation_prompt=not goes_on,
            **body.get("chat_template_kwargs", {}),
        )

    @staticmethod
    def following(prompt):
        patterns = {" two": " three", " green": " blue", "0 1 0": " ", " ": "7"}
        return next((text for end, text in patterns.items() if prompt.endswith(end)), REDO)
