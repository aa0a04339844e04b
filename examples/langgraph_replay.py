"""Bisect a failed LangGraph thread, by going on from copies of its checkpoints."""

from langchain_core.messages import convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver

import slipfinder


def bisect_thread(graph, config, passes, **options):
    """`graph` has a checkpointer, and `passes(messages)` tests a run. Tools run for real."""
    states = [graph.get_state(config)]  # the branch that ends in the thread's newest state
    while states[0].parent_config:
        states.insert(0, graph.get_state(states[0].parent_config))
    run = convert_to_openai_messages(states[-1].values["messages"])
    own = {key: value for key, value in config["configurable"].items() if key != "checkpoint_id"}
    config = {**config, "configurable": {"checkpoint_ns": "", **own}}

    def turns(state):
        return sum(message.type == "ai" for message in state.values.get("messages", []))

    def replay(request):
        # The newest checkpoint with so many turns also holds their tools' results.
        start = max(at for at, state in enumerate(states) if turns(state) == request["keep"])
        saved = graph.checkpointer.get_tuple(states[start].config)
        scratch = InMemorySaver()  # so that the user's thread stays as it is
        scratch.put(config, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
        copy = graph.copy({"checkpointer": scratch})
        ended = copy.invoke(None, config)
        for state in states[start + 1 :]:
            if state.metadata["source"] == "input":  # the user spoke again
                ended = copy.invoke(state.tasks[0].result, config)
        messages = ended["messages"]
        return {"passed": passes(messages), "messages": convert_to_openai_messages(messages)}

    return slipfinder.bisect({"messages": run}, replay=replay, **{"split": "turns", **options})
