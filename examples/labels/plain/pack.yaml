# As a pack of its own, this directory is left out of "-f ." in the one above, whose agent has the same name.
description: The prompt to compare with.
