"""What the commands do, apart from how they are asked and how they answer."""
