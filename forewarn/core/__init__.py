"""What every other subpackage stands on: params, errors, files and parallel work."""
