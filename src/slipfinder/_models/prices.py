"""What tokens cost, by the list prices that genai-prices carries. It asks no network."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field


@dataclass
class Bill:
    """The requests, and the tokens read and written, of each served model."""

    used: dict[tuple[str, str], list[int]] = field(
        default_factory=lambda: defaultdict(lambda: [0, 0, 0])
    )

    def add(self, name: str, url: str, read: int, written: int) -> None:
        own = self.used[name, url]
        own[:] = own[0] + 1, own[1] + read, own[2] + written

    def dollars(self) -> float | None:
        """The total. None unless every model's price is known."""
        prices = [_price(*model, *used) for model, used in self.used.items()]
        return None if not prices or None in prices else sum(filter(None, prices))


def _price(name: str, url: str, requests: int, read: int, written: int) -> float | None:
    from genai_prices import Usage, calc_price

    # Some prices rise with a request's length, so the mean request is priced, and not the sum.
    usage = Usage(input_tokens=round(read / requests), output_tokens=round(written / requests))
    with suppress(LookupError):
        return float(calc_price(usage, name, provider_api_url=url).total_price) * requests
    with suppress(LookupError):  # behind a proxy, the maker's own price
        return float(calc_price(usage, name).total_price) * requests
    return None
