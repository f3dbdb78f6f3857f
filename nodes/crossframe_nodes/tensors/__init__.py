"""Pictures as the arrays that models take, and back."""
