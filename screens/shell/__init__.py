"""What surrounds the screens: loading, opening and moving about.

Its front is `opening.Opener`, on which the app is built, and `navigator.view_class`.
"""
