"""Works out the facts about a program that several passes need. Nothing here changes it."""
