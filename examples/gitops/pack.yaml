description: A repository that deploys on a push.
values:
  repository:
    description: The address of this repository, such as git@example.com:team/config.git.
    default: ../config.git
