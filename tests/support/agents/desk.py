"""The tools and the prompt that all these agents share. They keep state, and make fresh values."""

import sys
import uuid
from datetime import datetime

TASK = "Fetch parcel C14."
tickets, taken = set(), []


def prompt():
    careful = " Be careful." if "--careful" in sys.argv else ""
    return f"You are a clerk. It is {datetime.now().isoformat()}.{careful}"


def open_ticket(desk: str) -> str:
    """Open a ticket.

    Args:
        desk: Where.
    """
    tickets.add(ticket := f"T-{uuid.uuid4().hex[:8]}")
    return f"Opened ticket {ticket} at {datetime.now():%H:%M:%S.%f}."


def take(ticket: str, parcel: str) -> str:
    """Take a parcel.

    Args:
        ticket: An open one.
        parcel: Which.
    """
    if ticket not in tickets:
        return "There is no such thing."
    taken.append(parcel)
    return f"You took {parcel}."


TOOLS = {"open_ticket": open_ticket, "take": take}
SCHEMAS = [{"name": name, "parameters": {"type": "object"}} for name in TOOLS]


def finish():
    sys.exit(taken != ["C14"])
