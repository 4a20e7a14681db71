"""What each pool's nodes really carry: labels, taints and advertised resources."""
