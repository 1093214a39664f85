"""What report sections and figures are made of."""
