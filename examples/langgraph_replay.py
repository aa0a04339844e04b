"""Bisect a failed LangGraph thread, by forking it at its own checkpoints."""

from langchain_core.messages import convert_to_openai_messages

import slipfinder


def bisect_thread(graph, config, passes, **options):
    """`graph` has a checkpointer, and `passes(messages)` tests a run. Tools run for real."""
    history = list(graph.get_state_history(config))  # the newest first, and before any fork
    run = convert_to_openai_messages(history[0].values["messages"])

    def turns(state):
        return sum(message.type == "ai" for message in state.values.get("messages", []))

    def replay(request):
        # The newest checkpoint with so many turns also holds their tools' results.
        start = next(state for state in history if turns(state) == request["keep"])
        messages = graph.invoke(None, start.config)["messages"]
        return {"passed": passes(messages), "messages": convert_to_openai_messages(messages)}

    return slipfinder.bisect({"messages": run}, replay=replay, **options)
