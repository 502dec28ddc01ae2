# No auxiliary branch.
{}
