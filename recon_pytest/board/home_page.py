"""The first page, which offers the two jobs: to review documents, and to choose a model."""

from concurrent.futures import wait

from starlette.responses import Response

from .measurements import CurrentMeasurements
from .open_reviews import OpenReviews
from .pages import Query

PATIENCE = 0.5
"""How many seconds the page waits for verdicts. It then reloads until it has them all."""
MOST_REVIEWS = 5


class HomePage:
    def __init__(self, reviews: OpenReviews, measurements: CurrentMeasurements) -> None:
        self.reviews = reviews
        self.measurements = measurements

    def show(self, query: Query) -> Response:
        measurements = self.measurements.get()
        best_sets = measurements.best_sets.values()
        futures = {packets: measurements.verdict(packets) for packets in best_sets}
        wait(futures.values(), PATIENCE)
        verdicts = {packets: work.result() for packets, work in futures.items() if work.done()}

        reviews = self.reviews.all()
        reviews.sort(key=lambda stored: bool(stored.about.signed))  # unsigned reviews come first
        return self.reviews.site.page(
            "home",
            best_sets=list(futures),
            verdicts=verdicts,
            reviews=reviews[:MOST_REVIEWS],
            review_count=len(reviews),
            words_of=self.reviews.words_of,
        )
