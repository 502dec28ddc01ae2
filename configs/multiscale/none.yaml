# One input size.
{}
