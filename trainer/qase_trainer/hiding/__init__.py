"""The gaps that training learns from: links and entities that it hides, and what earlier releases lacked."""
