"""What goes to the Hub: model cards and data sets."""
