"""The same agent on each real client and framework: python libraries.py NAME [--stream]"""

import asyncio
import json
import sys

import desk

STREAMS = "--stream" in sys.argv


def openai_chat():
    from openai import OpenAI

    chat = OpenAI().chat.completions
    messages = [
        {"role": "system", "content": desk.prompt()},
        {"role": "user", "content": desk.TASK},
    ]
    while True:
        with chat.stream(model="m", messages=messages) as stream:
            message = stream.get_final_completion().choices[0].message
        messages.append(message.model_dump(exclude_none=True))
        if not message.tool_calls:
            return
        for call in message.tool_calls:
            result = desk.TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def openai_stored():
    from openai import OpenAI

    client, more = OpenAI(), {"input": desk.TASK}
    while more["input"]:
        response = client.responses.create(model="m", instructions=desk.prompt(), **more)
        results = [
            {"type": "function_call_output", "call_id": item.call_id}
            | {"output": desk.TOOLS[item.name](**json.loads(item.arguments))}
            for item in response.output
            if item.type == "function_call"
        ]
        more = {"input": results, "previous_response_id": response.id}


def anthropic_client():
    from anthropic import Anthropic

    client, messages = Anthropic(), [{"role": "user", "content": desk.TASK}]
    while messages[-1]["content"]:
        request = {"model": "m", "max_tokens": 99, "system": desk.prompt(), "messages": messages}
        if STREAMS:
            with client.messages.stream(**request) as stream:
                blocks = stream.get_final_message().content
        else:
            blocks = client.messages.create(**request).content
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": desk.TOOLS[b.name](**b.input)}
            for b in blocks
            if b.type == "tool_use"
        ]
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def gemini_client():
    from google import genai

    config = {"system_instruction": desk.prompt(), "tools": [*desk.TOOLS.values()]}
    with genai.Client() as client:
        send = client.models.generate_content_stream if STREAMS else client.models.generate_content
        list(send(model="m", contents=desk.TASK, config=config))


def agents_sdk():
    from agents import Agent, Runner, function_tool, set_tracing_disabled

    set_tracing_disabled(True)
    tools = list(map(function_tool, desk.TOOLS.values()))

    async def run():
        agent = Agent("clerk", instructions=desk.prompt(), tools=tools, model="m")
        async for _ in Runner.run_streamed(agent, desk.TASK).stream_events():
            pass

    asyncio.run(run())


def pydantic():
    from pydantic_ai import Agent

    tools = [*desk.TOOLS.values()]
    Agent("openai-chat:m", instructions=desk.prompt(), tools=tools).run_sync(desk.TASK)


def smol():
    from smolagents import OpenAIModel, ToolCallingAgent, tool

    tools = list(map(tool, desk.TOOLS.values()))
    ToolCallingAgent(tools, OpenAIModel("m"), max_steps=2).run(f"{desk.prompt()} {desk.TASK}")


def graph():
    from langchain.agents import create_agent

    agent = create_agent("openai:m", [*desk.TOOLS.values()], system_prompt=desk.prompt())
    agent.invoke({"messages": [("user", desk.TASK)]})


globals()[sys.argv[1]]()
desk.finish()
