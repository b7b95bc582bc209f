description: One agent labels each issue, and another replies.
values:
  product:
    description: What the issues are about, in words that the model reads.
