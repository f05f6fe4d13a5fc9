"""What caused this episode? Shares each one among its drugs and their rivals, by a stored model."""
