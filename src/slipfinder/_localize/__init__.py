"""From confidences to a suspect step. Only fitting a calibration ever sees a label."""
