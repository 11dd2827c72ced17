"""The paper's study and the simulation study, each with its settings, tables and figures."""
