"""What a call cost."""

from collections.abc import Iterator

lazy import genai_prices

from state_schemas.history import Usage

COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_tokens", "output_tokens")


def price(usage: Usage, provider: str) -> float | None:
    """In US dollars, or None for a model with no known price."""
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_input_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    try:
        return float(genai_prices.calc_price(counts, usage.model, provider_id=provider).total_price)
    except LookupError, ValueError:
        return None


def priced_by_model(requests: list[Usage], provider: str) -> Iterator[Usage]:
    """The total usage and cost for each model.

    The price of a token can rise with the length of its request, so each request is priced alone.
    """
    for model in dict.fromkeys(usage.model for usage in requests):
        own = [usage for usage in requests if usage.model == model]
        totals = {name: sum(getattr(usage, name) for usage in own) for name in COUNTS}
        cost = sum(price(usage, provider) or 0 for usage in own)
        yield own[0].model_copy(update=totals | {"cost_usd": cost or None})
