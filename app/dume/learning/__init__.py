"""What Dume works out by itself: the judge's reviews, and dreams."""
